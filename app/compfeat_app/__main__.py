import sys

from compfeat_app.cli import main

sys.exit(main())
