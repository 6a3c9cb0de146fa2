"""What is wrong with a page that can be seen and put right without asking."""
