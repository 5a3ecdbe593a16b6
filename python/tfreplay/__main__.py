from tfreplay_launcher import main

main()
