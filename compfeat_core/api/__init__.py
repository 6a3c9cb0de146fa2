"""The verbs: one function for each thing that Compfeat does, which the window, the command line and Python all call.

A module's verbs are declared when `compfeat_core/__init__.py` imports it.
"""
