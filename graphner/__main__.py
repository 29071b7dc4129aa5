from graphner.cli import main

main()
