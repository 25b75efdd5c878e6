name: base
default: "Hello {user_id}, in {location}"
