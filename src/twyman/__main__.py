from twyman.cli import main

main()
