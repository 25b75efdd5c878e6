name: shopping
description: Keeps each user's shopping list.
label: the shopping list
triggers: [shopping list]
examples:
  - add {item} to my shopping list
  - remove {item} from my shopping list
fields: [item, amount]
