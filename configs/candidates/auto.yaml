# A grid that suits the data.
name: auto
