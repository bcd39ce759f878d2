"""Every sentence, curve and picture, for the command line and the page."""
