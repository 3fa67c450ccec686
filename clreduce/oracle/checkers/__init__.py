"""What is known of a case without the device under test: is it valid, and defined?"""
