"""What a keeper and a chat can do, one topic a module. These connect the packages below."""
