# Status: Approved
name: greet
extends: base
