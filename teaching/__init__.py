"""What a course is made of: decks, homework and the capstone. `tools` builds the pack from them."""
