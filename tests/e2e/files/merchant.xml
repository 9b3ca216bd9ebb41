<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel><title>Shop</title><link>https://shop.example</link>
<item><g:id>S-40</g:id><g:item_group_id>S</g:item_group_id><title>Trail shoe</title><link>https://shop.example/s</link>
  <g:price>89.00 EUR</g:price><g:availability>in_stock</g:availability><g:size>40</g:size>
  <g:product_type>Sport &gt; Shoes</g:product_type></item>
<item><g:id>007</g:id><title><![CDATA[Café & crème]]></title><link>https://shop.example/c</link>
  <g:price>15.00 EUR</g:price><g:sale_price>12.00 EUR</g:sale_price><g:availability>out of stock</g:availability>
  <g:sale_price_effective_date>2020-02-24T13:00-0800/2099-02-28T15:30-0800</g:sale_price_effective_date></item>
<item><g:id>S-41</g:id><g:item_group_id>S</g:item_group_id><title>Trail shoe</title><link>https://shop.example/s</link>
  <g:price>1,089.00 EUR</g:price><g:availability>out_of_stock</g:availability><g:size>41</g:size>
  <g:product_type>Sport &gt; Shoes</g:product_type></item>
</channel></rss>
