"""The web page: its static files, and the lines that it draws."""
