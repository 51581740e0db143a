"""Files in and out: importing, merging, exporting and backups."""
