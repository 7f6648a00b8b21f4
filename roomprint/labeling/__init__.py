"""The site, label edits, and surveys with both applied."""
