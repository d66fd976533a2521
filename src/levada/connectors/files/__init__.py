"""What all sources and destinations of files share: listing, checking and folders of parts."""
