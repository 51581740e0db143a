"""Reading and writing files. Nothing here touches the database."""
