from hushgate._cli.main import main

main()
