"""Operations on string columns, and parsers for numbers, dates and durations."""
