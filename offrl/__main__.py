from offrl.cli.main import main

main()
