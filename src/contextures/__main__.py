from contextures.cli import main

raise SystemExit(main())
