"""The page on which experts settle doubtful labels, and the export of what they said."""
