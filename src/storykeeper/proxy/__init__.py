"""Working out from a front end's request what has happened in its story. Nothing here touches the store."""
