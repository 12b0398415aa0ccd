"""The pages about compactions."""
