from levada.cli import main

raise SystemExit(main())
