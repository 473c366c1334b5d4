"""What commands share. It is apart from `commands`, where Scrapy takes each module for one."""
