"""Front ends that say exactly what their chat holds, as the SillyTavern extension does."""
