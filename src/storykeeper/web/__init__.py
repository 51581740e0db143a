"""The web app. It calls the facades and holds no rules."""
