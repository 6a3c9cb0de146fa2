"""What a bundle's program runs."""

from compfeat_app.cli import main

main()
