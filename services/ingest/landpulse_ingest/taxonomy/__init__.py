"""Reading the category trees that users and providers publish."""
