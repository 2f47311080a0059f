from landpulse.cli.main import main

main(prog_name="landpulse")
