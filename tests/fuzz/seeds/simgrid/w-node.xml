<topology><object type="Package"><object type="Core"><object type="PU" os_index="1"/></object></object></topology>
