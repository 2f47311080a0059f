"""From a table to records: finding the header, recognising the columns, converting the rows."""
