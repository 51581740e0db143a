"""A chat in memory, and the ways that its messages change: writing, commands, branches and erasing."""
