metrics:
  bought: {kind: conversion, where: "event = 'purchase'"}
  revenue: {kind: sum, value: value, where: "event = 'purchase'"}
  added_to_cart: {kind: conversion, where: "event = 'add_to_cart'"}

experiments:
  free-shipping:
    description: Does free shipping sell more teapots?
    variants: {control: 50, free: 50}
    control: control
    params:
      control: {shipping: 4.90}
      free: {shipping: 0}
    open_ended: true
    oec: [bought]
    diagnostics: [revenue, added_to_cart]
    segments: [device]

flags:
  gift-note: {description: Offers gift wrapping. The page decides this by itself., share: 50%}
