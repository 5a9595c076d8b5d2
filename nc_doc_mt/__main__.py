import sys

from nc_doc_mt.cli.main import main

sys.exit(main())
