from compactview.cli.main import main

main()
