"""What has changed between two dates: places, cells and regions."""
