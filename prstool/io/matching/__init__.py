"""Finding one file's variants in another."""
