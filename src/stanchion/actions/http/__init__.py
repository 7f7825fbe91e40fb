"""The Http and Download actions, and the one client through which every request leaves."""
