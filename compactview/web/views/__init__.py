"""The views, in a folder for each subject. `templates/` has the same folders."""
