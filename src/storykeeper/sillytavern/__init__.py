"""The SillyTavern extension, and installing it. Its rules are all in `sync`."""
