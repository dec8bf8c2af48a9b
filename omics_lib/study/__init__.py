"""Tables to a checked study: ids reconciled and the design resolved. It knows no chapter."""
