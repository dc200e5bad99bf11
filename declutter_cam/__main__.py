from declutter_cam.cli import main

main()
