"""Text tables as users save them. Every reader of text goes through `table.open_table`."""
