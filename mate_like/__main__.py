from mate_like.cli.main import main

main()
