"""Small files that say something about variants or regions."""
