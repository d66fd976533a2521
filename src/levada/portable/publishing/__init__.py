"""The commit: data sets, their files, and the state that is published with them."""
