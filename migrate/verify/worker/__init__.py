"""The part of the verifier that runs beside the user's code.

It may run in an interpreter from 2018, so it is valid on Python 3.6, needs only torch and NumPy, and asks for
anything that torch 0.3.1 lacks before it uses it.
"""
