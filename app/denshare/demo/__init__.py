"""`denshare demo`: the whole job between two real services, on real laboratory results."""
