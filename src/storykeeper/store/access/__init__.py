"""Who may open a store on a shared server: accounts' tokens, browsers' sessions, and drafts held between them."""
