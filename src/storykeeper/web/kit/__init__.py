"""What every screen is made of: plain HTML elements, styled by static/*.css and helped by static/app.js."""
