"""The main window around the panels: menus, sidebar, start page and help."""
